cmake_minimum_required(VERSION 3.16)
project(judge CXX)

find_package(hutch 0.1 REQUIRED)

add_executable(judge judge.cc)
target_link_libraries(judge PRIVATE hutch::hutch)
