# Eigen comes from the system, from the cmeel-eigen wheel (hence the suffix), or last from its own repository.
find_package(Eigen3 3.4 QUIET CONFIG PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
if(TARGET Eigen3::Eigen)
  get_target_property(JENNRICH_EIGEN_HEADERS Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
  jennrich_keep_headers(JENNRICH_EIGEN_HEADERS eigen-${Eigen3_VERSION} ${JENNRICH_EIGEN_HEADERS}/Eigen)
else()
  include(FetchContent)
  FetchContent_Declare(jennrich_eigen
    GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git
    GIT_TAG 3.4.0
    GIT_SHALLOW ON
    SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(jennrich_eigen)
  set(JENNRICH_EIGEN_HEADERS ${jennrich_eigen_SOURCE_DIR})
endif()

# The namespace is renamed so that the linker cannot swap our copies of Eigen's functions for those of a
# caller, who may have built them with another alignment. A second argument is a suffix for the name.
function(jennrich_use_eigen target)
  target_include_directories(${target} SYSTEM PRIVATE ${JENNRICH_EIGEN_HEADERS})
  target_compile_definitions(${target} PRIVATE Eigen=jennrich_eigen${ARGN} EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
endfunction()
