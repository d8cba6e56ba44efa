find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS gaussian.cpp interpreter.cpp module.cpp moments.cpp tensors.cpp topics.cpp)
jennrich_configure(_core)
jennrich_use_eigen(_core)
target_link_libraries(_core PRIVATE jennrich_models)
set_target_properties(jennrich jennrich_models PROPERTIES CXX_VISIBILITY_PRESET hidden)
install(TARGETS _core DESTINATION jennrich)
