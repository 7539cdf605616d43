// Presents a table of settings to a program as its Options, and records which keys it reads.
#pragma once

#include "triode/emu_core/options/options.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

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
