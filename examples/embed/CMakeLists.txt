# cmake -B build -DCMAKE_PREFIX_PATH="where/reins/is/installed;where/llama.cpp/is"
cmake_minimum_required(VERSION 3.20)
project(rewinds LANGUAGES C)

find_package(reins REQUIRED)
find_package(llama REQUIRED)

add_executable(rewinds rewinds.c)
target_link_libraries(rewinds PRIVATE reins::llama reins::reins llama)
