# pip unpacks Eigen and pybind11 in a new folder for each build, which would make every object look stale. So
# the folders after `name` are copied into the build tree once, and `variable` is set to where they now are.
function(jennrich_keep_headers variable name)
  if(NOT PROJECT_IS_TOP_LEVEL)
    return()
  endif()
  set(copy ${PROJECT_BINARY_DIR}/headers/${name})
  if(NOT EXISTS ${copy})
    file(COPY ${ARGN} DESTINATION ${copy}.part)
    file(RENAME ${copy}.part ${copy})
  endif()
  set(${variable} ${copy} PARENT_SCOPE)
endfunction()
