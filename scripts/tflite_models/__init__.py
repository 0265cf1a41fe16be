"""Seeded random .tflite models, and LiteRT's reference kernels to judge them by.

This needs ai-edge-litert, whose schema classes write the files.
"""
