# cargo: the system's if it is recent enough, else conda-forge's in .deps/rust.
# Sets `cargo` to its path, or sets `rust_advice`.

set(rust_manifest "${PROJECT_SOURCE_DIR}/src/chat/rust/Cargo.toml")
file(STRINGS "${rust_manifest}" rust_needed REGEX "^rust-version")
string(REGEX MATCH "[0-9.]+" rust_needed "${rust_needed}")

find_uncached(program cargo cargo)
if(cargo)
  # rustup's cargo is there even when no toolchain is, and then has no version to tell.
  execute_process(COMMAND "${cargo}" --version OUTPUT_VARIABLE rust_found ERROR_QUIET)
  string(REGEX MATCH "[0-9]+\\.[0-9]+" rust_found "${rust_found}")
  if(NOT "${rust_found}" VERSION_GREATER_EQUAL rust_needed)
    set(cargo "")
  endif()
endif()

if(NOT cargo)
  conda_environment(rust ready "rust>=${rust_needed}")
  if(ready)
    find_uncached(program cargo cargo NO_DEFAULT_PATH PATHS "${deps_dir}/rust/bin")
  endif()
endif()
if(NOT cargo)
  set(rust_advice "   Rust ${rust_needed} or later, with cargo: install it with rustup\n")
endif()
