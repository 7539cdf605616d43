#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <triode/node/testing/test_switch.hpp>

#include "starter.cpp"  // NOLINT(bugprone-suspicious-include): for the class under test

namespace {

FrameBytes request(const Message& message) {
  return udp_frame(endpoint("10.0.0.1", 5000), endpoint("10.0.0.4", server_port), message.encode());
}

FrameBytes reply(const Message& message) {
  return udp_frame(endpoint("10.0.0.4", server_port), endpoint("10.0.0.1", 5000), message.encode());
}

}  // namespace

TEST_CASE("the switch answers for a key whose reply it has seen") {
  auto cache = TestSwitch::around<Cache>({.ports = 2});
  cache.inject(Port{1}, request({.number = 1, .key = 7}));
  CHECK(cache.take_sent().at(0).port == Port{2});
  cache.inject(Port{2}, reply({.number = 1, .key = 7, .value = 49}));
  CHECK(cache.take_sent().at(0).port == Port{1});

  cache.inject(Port{1}, request({.number = 2, .key = 7}));
  const auto sent = cache.take_sent();
  REQUIRE(sent.size() == 1);
  CHECK(sent[0].port == Port{1});
  CHECK(sent[0].bytes == reply({.number = 2, .key = 7, .value = 49}));
  CHECK(cache.counter("hits") == 1);
}

TEST_CASE("an entry that nobody asks for is removed") {
  auto cache = TestSwitch::around<Cache>({.ports = 2, .set = {"program.ageing=1s"}});
  cache.inject(Port{2}, reply({.number = 1, .key = 7, .value = 49}));
  cache.advance(900ms);
  CHECK(cache.table("values").at("7") == "49");
  cache.advance(2s);
  CHECK(cache.table("values").empty());
}
