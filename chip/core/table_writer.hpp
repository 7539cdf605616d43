// Public header. How the control plane writes a table, from keys and records that are given as
// text. Chip::allow_writes() makes these.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "triode/emu_core/options/options.hpp"
#include "triode/packet_threads/thread.hpp"

namespace triode {

// It sees a write before the table does, and throws to refuse it.
template <class Key, class Value>
using WriteCheck = std::function<void(const Key& key, const Value& value)>;

// Each function reads all its text before its one XTXN, so one that throws has changed nothing.
struct TableWriter {
  template <class Key, class Value>
  static TableWriter of(const HashTable<Key, Value>& table, const WriteCheck<Key, Value>& check) {
    return {.write =
                [table, check](Thread& thread, std::string_view key_text, std::string_view text) {
                  const auto key = read<Key>("the key", key_text);
                  const auto value = read<Value>("the value", text);
                  if (check) check(key, value);
                  if (!thread.insert(table, key, value))
                    throw std::length_error{"the table is full, at " +
                                            std::to_string(table.capacity()) + " entries"};
                },
            .erase =
                [table](Thread& thread, std::string_view key) {
                  if (!thread.erase(table, read<Key>("the key", key)))
                    throw std::out_of_range{"there is no entry for that key"};
                },
            .clear = [table](Thread& thread) { thread.clear(table); }};
  }

  template <class T>
  static TableWriter of(const SharedArray<T>& array, const WriteCheck<std::size_t, T>& check) {
    return {.write =
                [array, check](Thread& thread, std::string_view index_text, std::string_view text) {
                  const auto index = read<std::size_t>("the index", index_text);
                  const auto value = read<T>("the value", text);
                  static_cast<void>(array.inspect(index));  // throws for an index past the end
                  if (check) check(index, value);
                  thread.write(array, index, value);
                },
            .erase =
                [array](Thread& thread, std::string_view index) {
                  thread.write(array, read<std::size_t>("the index", index), T{});
                },
            .clear = [array](Thread& thread) { thread.clear(array); }};
  }

  std::function<void(Thread& thread, std::string_view key, std::string_view value)> write;
  std::function<void(Thread& thread, std::string_view key)> erase;
  std::function<void(Thread& thread)> clear;

 private:
  template <class T>
  static T read(const char* what, std::string_view text) {
    try {
      return Options::parse<T>(text);
    } catch (const std::exception& error) {
      throw std::invalid_argument{std::string{what} + ": " + error.what()};
    }
  }
};

}  // namespace triode
