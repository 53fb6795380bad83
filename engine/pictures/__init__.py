"""Pictures as users give them: photos, arrays and views."""
