"""A model as something that runs without Python: a SQL query or an ONNX graph."""
