include(GNUInstallDirs)
include(cmake/Headers.cmake)
include(cmake/Eigen.cmake)
include(cmake/Kernels.cmake)
find_package(Threads REQUIRED)

# The settings of everything built here. Callers of the library get none of them.
function(jennrich_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  # A parent project's flags come first, so this undoes its -ffast-math: gaps and bad values are found by NaN.
  target_compile_options(${target} PRIVATE $<$<BOOL:${MSVC}>:/clang:>-fno-fast-math)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")  # which warns of being overruled, by a name that depends on its version
    target_compile_options(${target} PRIVATE -Wno-unknown-warning-option -Wno-overriding-option -Wno-overriding-t-option)
  endif()
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -Wall -Wextra -fno-math-errno $<$<BOOL:${JENNRICH_WERROR}>:-Werror>)
  endif()
endfunction()

add_library(jennrich STATIC
  src/kernels/dispatch.cpp
  src/linalg/factorisations.cpp
  src/linalg/general_eigen.cpp
  src/linalg/hermitian_eigen.cpp
  src/linalg/lanczos.cpp
  src/linalg/multiply.cpp
  src/linalg/whiten.cpp
  src/moments/cross_cube.cpp
  src/moments/cross_moments.cpp
  src/moments/moments.cpp
  src/moments/packed_cube.cpp
  src/moments/panel.cpp
  src/moments/projection.cpp
  src/runtime/checkpoint.cpp
  src/runtime/container.cpp
  src/runtime/machine.cpp
  src/runtime/memory.cpp
  src/runtime/team.cpp)

# Tensors
target_sources(jennrich PRIVATE
  src/cp/decompose.cpp
  src/cp/fit.cpp
  src/cp/project.cpp
  src/cp/solve.cpp
  src/cp/symmetric.cpp
  src/linalg/contract.cpp

  src/cp/data/dense.cpp
  src/cp/data/fibre_gaps.cpp
  src/cp/data/open.cpp
  src/cp/data/with_gaps.cpp

  src/cp/algebraic/jennrich.cpp
  src/cp/algebraic/pencils.cpp

  src/cp/refine/constraints.cpp
  src/cp/refine/gauss_newton.cpp
  src/cp/refine/normal_matrix.cpp

  src/cp/search/choose_rank.cpp
  src/cp/search/free_fit.cpp
  src/cp/search/search.cpp

  src/cp/diagnose/diagnose.cpp
  src/cp/diagnose/uniqueness.cpp
)

add_library(jennrich::jennrich ALIAS jennrich)
jennrich_configure(jennrich)
jennrich_use_eigen(jennrich)
jennrich_add_kernels(jennrich)
target_include_directories(jennrich PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(jennrich PRIVATE Threads::Threads)

# The models serve the Python layer only, so they are not part of the installed library.
add_library(jennrich_models STATIC EXCLUDE_FROM_ALL src/moments/checksum.cpp)
jennrich_configure(jennrich_models)
jennrich_use_eigen(jennrich_models)
target_link_libraries(jennrich_models PUBLIC jennrich)

# Mixtures
target_sources(jennrich_models PRIVATE
  src/families/bisect.cpp
  src/families/completion.cpp
  src/families/correlated.cpp
  src/families/covariance.cpp
  src/families/diagonal.cpp
  src/families/ellipsoid_scorer.cpp
  src/families/gaussian.cpp
  src/families/spherical.cpp
  src/families/whitened_cut.cpp
  src/models/em.cpp
  src/models/mixture/mixture.cpp
  src/models/mixture/moves.cpp
  src/moments/scatter.cpp
)

# Many components
target_sources(jennrich_models PRIVATE
  src/cp/algebraic/joint.cpp
  src/models/mixture/halves.cpp
  src/models/mixture/truncated.cpp
  src/moments/slices.cpp
)

# Topics
target_sources(jennrich_models PRIVATE
  src/models/topics/expectation.cpp
  src/models/topics/gibbs.cpp
  src/models/topics/maximisation.cpp
  src/models/topics/posteriors.cpp
  src/models/topics/word_counts.cpp
  src/models/topics/word_moments.cpp
)

if(JENNRICH_PYTHON)
  add_subdirectory(bindings)
else()
  include(cmake/Install.cmake)
endif()

if(JENNRICH_TESTS)
  add_subdirectory(tests)
endif()

if(JENNRICH_BENCH)
  add_executable(jennrich_bench ${PROJECT_SOURCE_DIR}/bench/embedded.cpp)
  jennrich_configure(jennrich_bench)
  target_link_libraries(jennrich_bench PRIVATE jennrich)

  # Eigen gets every instruction of this machine.
  add_executable(jennrich_bench_products EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/products.cpp)
  jennrich_configure(jennrich_bench_products)
  jennrich_use_eigen(jennrich_bench_products _native)
  target_compile_options(jennrich_bench_products PRIVATE -march=native)
  target_link_libraries(jennrich_bench_products PRIVATE jennrich)
endif()
