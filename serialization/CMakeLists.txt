tosakit_library(serialization PUBLIC tosakit::graph PRIVATE thirdparty::flatbuffers thirdparty::json)
