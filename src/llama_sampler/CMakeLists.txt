# libreins-llama sees only libreins's public functions, so it has its own copy of the small helpers.

file(GLOB sampler_sources CONFIGURE_DEPENDS *.c)
add_library(reins_llama_objects OBJECT ${sampler_sources}
            ../engine/llama/pieces.c ../engine/llama/tokenizer.c
            ../core/array.c ../core/error.c ../core/slice.c ../core/utf8.c)
target_link_libraries(reins_llama_objects PRIVATE reins_core deps::llama)
