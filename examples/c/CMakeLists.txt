cmake_minimum_required(VERSION 3.16)
project(answer C)

find_package(hutch 0.1 REQUIRED)

add_executable(answer answer.c)
target_link_libraries(answer PRIVATE hutch::hutch)
