"""ONNX graphs, which onnxruntime runs."""
