#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

int main(int count, char** arguments) {
  // RapidCheck's own seed would be random. Set RC_PARAMS to try others, or more cases.
  setenv("RC_PARAMS", "seed=1 max_success=1000", 0);  // NOLINT(concurrency-mt-unsafe): one thread
  return doctest::Context{count, arguments}.run();
}
