from tests.tflite.fixtures import *  # noqa: F403
