tosakit_library(driver
  PUBLIC tosakit::reference_model tosakit::serialization tosakit::tflite tosakit::npu_simulator
         $<TARGET_NAME_IF_EXISTS:tosakit::npu_compiler>
  PRIVATE thirdparty::json thirdparty::minizip)
