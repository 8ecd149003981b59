# Another library, which finds heddle before the client does, and exports a target that links it.
find_package(heddle 0.1 REQUIRED)
add_library(dependency INTERFACE)
target_link_libraries(dependency INTERFACE heddle::${LIBRARY})
install(TARGETS dependency EXPORT dependency)
install(EXPORT dependency DESTINATION cmake)
