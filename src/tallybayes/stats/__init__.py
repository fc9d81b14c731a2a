"""Raw per-class statistics that add and subtract. Nothing here is smoothed."""
