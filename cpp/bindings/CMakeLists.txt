find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
set(headers ${pybind11_INCLUDE_DIR})
jennrich_keep_headers(headers pybind11-${pybind11_VERSION} ${headers}/pybind11)
set_target_properties(pybind11::pybind11_headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${headers})

pybind11_add_module(_core NO_EXTRAS
  eigenpairs.cpp
  em.cpp
  families.cpp
  interpreter.cpp
  many_components.cpp
  mixture.cpp
  module.cpp
  moments.cpp
  scatter.cpp
  tensors.cpp
  topics.cpp)
jennrich_configure(_core)
jennrich_use_eigen(_core)
target_link_libraries(_core PRIVATE jennrich_models)
install(TARGETS _core DESTINATION jennrich)
