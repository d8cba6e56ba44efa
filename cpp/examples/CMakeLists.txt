cmake_minimum_required(VERSION 3.21)
project(mixture_means LANGUAGES CXX)

set(JENNRICH_SOURCE "" CACHE PATH "A checkout of jennrich to build, in place of an installed one")
if(JENNRICH_SOURCE)
  add_subdirectory(${JENNRICH_SOURCE} jennrich)
else()
  find_package(jennrich REQUIRED)
endif()

add_executable(mixture_means mixture_means.cpp)
target_link_libraries(mixture_means PRIVATE jennrich::jennrich)
