"""Learning by watching: finds objects in unlabelled pictures, and adds the views that the model lacks."""
