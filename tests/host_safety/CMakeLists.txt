# Variants of the shim. Each is NAME/libkimgshim.so, and is linked from the given sources and objects.
function(add_shim_variant name)
    add_library(shim_${name} SHARED ${ARGN})
    set_target_properties(shim_${name} PROPERTIES OUTPUT_NAME kimgshim
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()

# Compiles sources of the shim again, with other options.
function(add_shim_objects name sources)
    add_library(${name} OBJECT ${sources})
    target_compile_options(${name} PRIVATE -O1 ${ARGN})
    target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/shim/core ${preload})
    target_link_libraries(${name} PUBLIC deps::uthash deps::zstd deps::lz4 deps::jansson deps::demangler
                          Threads::Threads ${CMAKE_DL_LIBS})
    target_link_options(${name} PUBLIC -static-libgcc
                        LINKER:--version-script=${preload}/hooks/exports.map,--wrap=stdin)
endfunction()

file(GLOB shim_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shim/*/*/*.[cS])

# Its allocations can be counted and refused.
add_shim_variant(failing_allocator $<TARGET_OBJECTS:kimgshim_preload> failing_allocator.c)
link_as_shim(shim_failing_allocator)
target_link_options(shim_failing_allocator PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)

# It behaves as under a glibc before 2.35, because the weak reference to _dl_find_object is renamed.
add_shim_variant(old_loader $<TARGET_OBJECTS:kimgshim_preload>)
link_as_shim(shim_old_loader)
target_link_options(shim_old_loader PRIVATE LINKER:--wrap=_dl_find_object)

add_shim_variant(no_deadline $<TARGET_OBJECTS:kimgshim_preload> no_deadline.c)
link_as_shim(shim_no_deadline)
target_link_options(shim_no_deadline PRIVATE LINKER:--wrap=message_deadline)

# A program that uses the shim's heap.
add_executable(heap_user programs/heap_user.c ${preload}/runtime/heap.c ${preload}/runtime/lock.c
               ${preload}/runtime/isolate.c ${preload}/runtime/switch_stack.S)
target_compile_options(heap_user PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-builtin>)
target_include_directories(heap_user PRIVATE ${preload})
target_link_libraries(heap_user PRIVATE kimgshim_core Threads::Threads)

# The checking build, which aborts at a call that the lock must not be held across.
add_shim_objects(checked_objects "${shim_sources};lock_checker.c" -g0 -fno-plt -mindirect-branch=thunk-extern
                 -mindirect-branch-register -fcf-protection=none)
set_source_files_properties(lock_checker.c PROPERTIES COMPILE_OPTIONS "-mindirect-branch=keep;-mgeneral-regs-only")
add_shim_variant(checked)
target_link_libraries(shim_checked PRIVATE checked_objects)

# Under ThreadSanitizer. The sanitizer calls dlsym before it can run instrumented code, so the files that implement
# dlsym are not instrumented.
set(plain ${preload}/hooks/dlfcn.c ${preload}/hooks/next.c ${preload}/hooks/trampolines.c
          ${PROJECT_SOURCE_DIR}/shim/core/loaded/dynamic.c)
list(REMOVE_ITEM shim_sources ${plain})
add_shim_objects(tsan_objects "${shim_sources}" -fsanitize=thread)
add_shim_variant(tsan ${plain})
target_link_libraries(shim_tsan PRIVATE tsan_objects)
target_link_options(shim_tsan PRIVATE -fsanitize=thread)
