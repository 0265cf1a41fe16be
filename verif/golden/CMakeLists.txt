tosakit_library(golden PUBLIC tosakit::driver PRIVATE thirdparty::json thirdparty::mbedcrypto)
