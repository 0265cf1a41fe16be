find_package(Threads REQUIRED)
tosakit_library(core PUBLIC thirdparty::fmt PRIVATE Threads::Threads thirdparty::flatbuffers)
target_compile_definitions(tosakit_core PRIVATE TOSAKIT_VERSION="${PROJECT_VERSION}")
