"""Learning by watching: finds objects in unlabelled footage, and adds the views that the model lacks."""
