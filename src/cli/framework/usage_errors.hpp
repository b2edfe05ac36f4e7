#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/framework/command.hpp"

// Mistakes on a command line, each with what was probably meant.
namespace wg::cli {

std::string see_help(const Command& command);

// A sentence with a command that reads this file.
std::string how_to_read(Content content, const std::string& path);

// `group` is empty, or the word before and a space.
Error unknown_command(std::string_view group, const std::string& word);

// `rest` are those of `words` that are neither a known option nor its value. Throws Error.
void check_leftover_words(const Command& command, const std::vector<std::string>& words,
                          const std::vector<std::string>& rest);

// The number of operands and the form of each value, so that a slip costs no measuring. Throws Error.
void check_arguments(const Command& command, const Arguments& arguments);

// `next` is the word after an option that takes a value, or null at the end of the line. Throws Error.
void check_value_follows(const Command& command, const Option& option, const std::string& typed,
                         const std::string* next);

}  // namespace wg::cli
