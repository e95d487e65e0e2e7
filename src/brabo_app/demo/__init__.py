"""The script of `brabo demo`: what the model and the person say. It is model-written."""
