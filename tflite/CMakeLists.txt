# The interpreter folds the shape arithmetic that converters leave in a model.
tosakit_library(tflite PUBLIC tosakit::graph PRIVATE tosakit::reference_model)
