# Like the decode loop, the server needs no libllama.

file(GLOB server_sources CONFIGURE_DEPENDS *.c ../request/*.c)
add_library(reins_server STATIC ${server_sources})
target_link_libraries(reins_server PUBLIC reins_engine reins_chat deps::microhttpd Threads::Threads)
