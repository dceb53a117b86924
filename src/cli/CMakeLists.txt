file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
add_library(reins_cli OBJECT ${cli_sources})
target_compile_definitions(reins_cli PRIVATE REINS_DEFAULT_MODEL="${REINS_DEFAULT_MODEL}")
target_link_libraries(reins_cli PUBLIC reins_llama reins_server reins_hub deps::edit deps::xxhash)
add_executable(reins)
target_link_libraries(reins PRIVATE reins_cli)

add_executable(reins-reference ../../tools/reference.c usage/help.c)
target_link_libraries(reins-reference PRIVATE reins_core)

add_executable(reins-sentences ../../tools/sentences.c)
target_link_libraries(reins-sentences PRIVATE reins_core)
