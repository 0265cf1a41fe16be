# A project that uses an installed tosakit.
cmake_minimum_required(VERSION 3.22)
project(tosakit_client LANGUAGES CXX)

find_package(tosakit 0.1 REQUIRED)

add_executable(compile_and_compare compile_and_compare.cpp)
target_link_libraries(compile_and_compare PRIVATE tosakit::tosakit)
