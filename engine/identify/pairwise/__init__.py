"""Same or different? The hyper-feature models of Jain, Ferencz and Learned-Miller (BMVC 2006)."""
