add_executable(jennrich_tests main.cpp contract.cpp decompose.cpp kernels.cpp moments.cpp passes.cpp runtime.cpp
  ../src/passes/gaussian.cpp
  ../src/passes/gibbs.cpp
  ../src/passes/topics.cpp)
jennrich_configure(jennrich_tests)
jennrich_use_eigen(jennrich_tests)
target_link_libraries(jennrich_tests PRIVATE jennrich)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(jennrich_tests PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=_Znwm)
endif()
