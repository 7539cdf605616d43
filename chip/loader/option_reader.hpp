#pragma once

#include "triode/chip/options.hpp"
#include "triode/emu_core/files/settings.hpp"

namespace triode {

// Hands a table of settings to a program, and notes which keys it asks for.
class OptionReader {
 public:
  explicit OptionReader(const Settings& table);

  [[nodiscard]] const Options& options() const { return options_; }
  // Throws an InputError for a key that the program has not asked for.
  void refuse_unread_keys() const;

 private:
  Options options_;
};

}  // namespace triode
