# Programs that only set-up uses. They are not installed.

file(GLOB hub_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/hub/*.c)
add_executable(reins-fetch fetch.c ${hub_sources})
target_link_libraries(reins-fetch PRIVATE reins_core deps::curl deps::jansson)

add_executable(reins-logits EXCLUDE_FROM_ALL logits.c)
target_link_libraries(reins-logits PRIVATE deps::llama)
target_compile_definitions(reins-logits PRIVATE LLAMA_LIB_DIR="${REINS_LLAMA_LIB_DIR}")
