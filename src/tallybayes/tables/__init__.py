"""Users' data in the form that kernels read. Converted once, without a copy where the layout allows."""
