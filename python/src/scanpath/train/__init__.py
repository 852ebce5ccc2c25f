"""Trains, evaluates and exports clip captioners. Its interface is the command `scanpath-train`."""
