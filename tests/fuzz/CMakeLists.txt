# Each takes in only the rooms that it needs, so that this build stays short.
function(triode_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  list(TRANSFORM ARGN PREPEND triode_)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

if(TRIODE_FUZZ)
  triode_fuzzer(captures emu_core pcap_io)
  triode_fuzzer(gradients emu_core packet_threads timer_threads chip aggregation straggler)
  triode_fuzzer(models emu_core packet_threads timer_threads chip photonics)
  triode_fuzzer(data_sets emu_core packet_threads timer_threads chip photonics)
else()
  # So that every build, and the linters, still see them.
  add_library(fuzz_targets OBJECT captures.cpp data_sets.cpp gradients.cpp models.cpp)
  target_link_libraries(fuzz_targets PRIVATE triode_internal)
endif()
