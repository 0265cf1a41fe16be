tosakit_library(driver
  PUBLIC tosakit::reference_model tosakit::serialization tosakit::tflite
  PRIVATE thirdparty::json)
