find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# The models' passes serve the Python layer only, so they are not part of the installed C++ library.
pybind11_add_module(_core NO_EXTRAS
  gaussian.cpp
  interpreter.cpp
  module.cpp
  moments.cpp
  tensors.cpp
  topics.cpp
  ../src/passes/checksum.cpp
  ../src/passes/gaussian.cpp
  ../src/passes/gibbs.cpp
  ../src/passes/scatter.cpp
  ../src/passes/splits.cpp
  ../src/passes/topics.cpp
  ../src/passes/word_moments.cpp)
jennrich_configure(_core)
jennrich_use_eigen(_core)
target_link_libraries(_core PRIVATE jennrich)
set_target_properties(jennrich PROPERTIES CXX_VISIBILITY_PRESET hidden)
install(TARGETS _core DESTINATION jennrich)
