add_executable(jennrich_tests
  contract.cpp
  cp_engine.cpp
  cross_moments.cpp
  decompose.cpp
  gaussians.cpp
  kernels.cpp
  main.cpp
  mixture.cpp
  moments.cpp
  runtime.cpp
  topics.cpp
)
jennrich_configure(jennrich_tests)
jennrich_use_eigen(jennrich_tests)
target_link_libraries(jennrich_tests PRIVATE jennrich_models)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(jennrich_tests PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=_Znwm)
endif()
