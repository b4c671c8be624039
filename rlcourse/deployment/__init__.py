"""A saved run as a policy, and that policy as an ONNX graph. See docs/python.md."""
