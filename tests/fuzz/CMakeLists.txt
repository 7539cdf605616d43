# Each takes in only the folders that it needs, so that this build stays short.
function(triode_fuzzer name folder)
  add_executable(fuzz_${name} ${name}.cpp)
  triode_link_folder(fuzz_${name} ${folder})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

if(TRIODE_FUZZ)
  triode_fuzzer(captures pcap_io)
  triode_fuzzer(gradients straggler)
  triode_fuzzer(models photonics)
  triode_fuzzer(data_sets photonics)
else()
  # So that every build, and the linters, still see them.
  add_library(fuzz_targets OBJECT captures.cpp data_sets.cpp gradients.cpp models.cpp)
  target_link_libraries(fuzz_targets PRIVATE triode_headers)
endif()
