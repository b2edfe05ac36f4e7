#include "sass/instruction.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "base/cursor.hpp"

namespace wg::sass {
namespace {

constexpr std::pair<Sort, std::string_view> kOpcodes[] = {
    {Sort::kFloat,
     "FADD FADD2 FADD32I FFMA FFMA2 FFMA32I FHADD FHFMA FMUL FMUL2 FMUL32I FSWZADD HADD2 HADD2_32I HFMA2 "
     "HFMA2_32I HMUL2 HMUL2_32I"},
    {Sort::kMultiply, "IDP IDP4A IMAD IMUL IMUL32I VIADD"},
    {Sort::kInteger,
     "BMSK CS2R F2FP F2IP FMNMX FMNMX3 FSEL FSET FSETP HMNMX2 HSET2 HSETP2 I2FP I2I I2IP IABS IADD "
     "IADD3 IADD32I IMNMX ISCADD ISCADD32I ISETP LEA LOP LOP3 LOP32I MOV MOV32I P2R PLOP3 PRMT PSETP "
     "R2P SEL SGXT SHF SHL SHR VABSDIFF VABSDIFF4 VHMNMX VIADDMNMX VIMNMX VIMNMX3 VOTE"},
    {Sort::kUniform,
     "CS2UR LDCU R2UR S2UR UBMSK UBREV UCLEA UF2F UF2FP UF2I UF2IP UFADD UFFMA UFLO UFMNMX UFMUL UFRND "
     "UFSEL UFSET UFSETP UI2F UI2FP UI2I UI2IP UIABS UIADD3 UIMAD UIMNMX UISETP ULDC ULEA ULEPC ULOP "
     "ULOP3 ULOP32I UMOV UP2UR UPLOP3 UPOPC UPRMT UPSETP UR2UP USEL USGXT USHF USHL USHR UVIADD "
     "UVIMNMX VOTEU"},
    {Sort::kDouble, "DADD DFMA DMNMX DMUL DSETP"},
    {Sort::kSpecial, "BREV F2F F2I FCHK FLO FRND I2F MUFU POPC"},
    {Sort::kTensor, "BGMMA BMMA DMMA HGMMA HMMA IGMMA IMMA OMMA QGMMA QMMA UTCHMMA UTCIMMA UTCOMMA UTCQMMA"},
    {Sort::kShuffle, "CREDUX MATCH MOVM REDUX SHFL"},
    {Sort::kBarrier, "BAR MEMBAR UCGABAR_WAIT"},
    {Sort::kBranch, "BPT BRA BREAK BRX BRXU BSSY BSYNC CALL EXIT JMP JMX JMXU KILL RET WARPSYNC"},
    {Sort::kTexture, "SUATOM SULD SURED SUST TEX TLD TLD4 TMML TXD TXQ"},
    {Sort::kBulkCopy, "UBLKCP UBLKRED UTMALDG UTMAREDG UTMASTG"},
    {Sort::kAsyncCopy, "LDGSTS"},
    {Sort::kGlobalLoad, "LD LDG LDGMC"},
    {Sort::kGlobalStore, "ST STG"},
    {Sort::kGlobalAtomic, "ATOM ATOMG RED REDG"},
    {Sort::kSharedLoad, "LDS LDSM"},
    {Sort::kSharedStore, "STS STSM"},
    {Sort::kSharedAtomic, "ATOMS"},
    {Sort::kLocalLoad, "LDL"},
    {Sort::kLocalStore, "STL"},
    {Sort::kOther,
     "ACQBULK ACQSHMINIT ARRIVES B2R BMOV CCTL CCTLL CCTLT CGAERRBAR DEPBAR ELECT ENDCOLLECTIVE ERRBAR "
     "FENCE GETLMEMBASE LDC LDGDEPBAR LDT LDTM LEPC NANOSLEEP NANOTRAP NOP PMTRIG PREEXIT QSPC "
     "R2B REDAS RPCMOV RTT S2R SETCTAID SETLMEMBASE STAS STT STTM SYNCS UBLKPF UCGABAR_ARV "
     "UGETNEXTWORKID UMEMSETS UREDGR USETMAXREG USETSHMSZ USTGR UTCATOMSWS UTCBAR UTCCP UTCSHIFT "
     "UTMACCTL UTMACMDFLUSH UTMAPF UVIRTCOUNT WARPGROUP WARPGROUPSET YIELD"},
};

Sort sort_of(const Instruction& instruction) {
  static const auto kSorts = [] {
    std::unordered_map<std::string_view, Sort> sorts;
    for (const auto& [sort, names] : kOpcodes) {
      for (const std::string_view name : split_words(names)) sorts[name] = sort;
    }
    return sorts;
  }();
  const auto found = kSorts.find(instruction.opcode);
  if (found == kSorts.end()) return Sort::kUnknown;
  return found->second == Sort::kSpecial && instruction.has("F64") ? Sort::kDoubleConversion : found->second;
}

std::optional<int64_t> take_hex(Cursor& cursor) {
  const bool is_negative = cursor.take("-0x");
  if (!is_negative && !cursor.take("0x")) return std::nullopt;
  uint64_t value = 0;
  const char* const start = cursor.rest.data();
  cursor.skip(std::from_chars(start, start + cursor.rest.size(), value, 16).ptr - start);
  return static_cast<int64_t>(is_negative ? -value : value);
}

// "R4" and "UR4", or with another letter the predicates.
std::optional<int> take_numbered(Cursor& cursor, char letter, char last, int first_uniform, int of_last) {
  Cursor ahead = cursor;
  const int first = ahead.take('U') ? first_uniform : 0;
  if (!ahead.take(letter)) return std::nullopt;
  const std::optional<int64_t> number = ahead.take_number();
  const int limit = letter == 'P' ? kTruePredicate : first == 0 ? kFirstUniformRegister : kZeroRegister - first;
  if (number ? *number >= limit : !ahead.take(last)) return std::nullopt;
  cursor = ahead;
  return number ? first + static_cast<int>(*number) : of_last;
}

std::optional<int> take_register(Cursor& cursor) {
  return take_numbered(cursor, 'R', 'Z', kFirstUniformRegister, kZeroRegister);
}

// "R2.X4+UR4+0x10]"
bool read_sum(Cursor cursor, Operand& operand) {
  do {
    if (const auto offset = take_hex(cursor)) {
      operand.value = *offset;
    } else if (const auto number = take_register(cursor)) {
      if (*number != kZeroRegister) (*number >= kFirstUniformRegister ? operand.uniform : operand.number) = *number;
      operand.is_narrow |= cursor.take(".U32");
      cursor.take(".64");
      if (cursor.take(".X")) operand.scale = cursor.take_number().value_or(1);
    } else {
      return false;
    }
  } while (cursor.take('+'));
  return cursor.take(']');
}

Operand::Special special_named(std::string_view name) {
  constexpr std::string_view kNames[] = {"SR_TID.X",   "SR_TID.Y",   "SR_TID.Z",  "SR_CTAID.X",
                                         "SR_CTAID.Y", "SR_CTAID.Z", "SR_LANEID", "SRZ"};
  // The block's place in its cluster only moves all of its shared memory.
  if (name == "SR_CgaCtaId") return Operand::kZero;
  return static_cast<Operand::Special>(std::ranges::find(kNames, name) - std::begin(kNames));
}

Operand parse_operand(std::string_view text) {
  Operand operand;
  Cursor cursor{text};
  if (const auto bits = take_hex(cursor)) return {.kind = Operand::kNumber, .value = *bits};
  if (!text.empty() && is_digit(text[text.size() > 1 && text[0] == '-' ? 1 : 0])) {
    if (const auto real = parse_real(text)) return {.kind = Operand::kNumber, .real = *real};
  }
  operand.negated = cursor.take_one_of("-!");
  operand.inverted = cursor.take('~');
  operand.absolute = cursor.take('|');
  if (const auto number = take_register(cursor)) {
    operand.kind = Operand::kRegister;
    operand.number = *number;
  } else if (const auto predicate = take_numbered(cursor, 'P', 'T', kFirstUniformPredicate, kTruePredicate)) {
    operand.kind = Operand::kPredicate;
    operand.number = *predicate;
  } else if (text.starts_with("SR")) {
    operand.kind = Operand::kSpecial;
    operand.number = special_named(text);
  } else if (cursor.take('B')) {
    operand.kind = Operand::kBarrier;
    operand.number = static_cast<int>(cursor.take_number().value_or(0) % 16);
  } else if (cursor.take("c[0x0][")) {
    if (read_sum(cursor, operand)) operand.kind = Operand::kConstant;
  } else if (text.starts_with('[') || text.starts_with("desc[")) {
    if (read_sum({text.substr(text.rfind('[') + 1)}, operand)) operand.kind = Operand::kAddress;
  }
  return operand;
}

int bytes_of(const Instruction& instruction) {
  // Each thread gets four bytes of each matrix.
  if (instruction.opcode.ends_with("SM")) return instruction.has("4") ? 16 : instruction.has("2") ? 8 : 4;
  constexpr std::pair<std::string_view, int> kSizes[] = {{"U8", 1},   {"S8", 1},     {"U16", 2}, {"S16", 2},
                                                         {"64", 8},   {"F64", 8},    {"S64", 8}, {"F32x2", 8},
                                                         {"128", 16}, {"F32x4", 16}, {"256", 32}};
  const auto* size = std::ranges::find_if(kSizes, [&](const auto& entry) { return instruction.has(entry.first); });
  return size != std::end(kSizes) ? size->second : 4;
}

int registers_written(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  if (is_memory(instruction.sort)) return std::max(1, instruction.bytes / 4);
  if (instruction.has("128")) return 4;
  const std::string& types = instruction.modifiers;
  const bool makes_wide = opcode == "F2F"           ? types.starts_with(".F64")
                          : opcode.ends_with("I2F") ? instruction.has("F64")
                          : opcode.ends_with("F2I") || opcode.ends_with("MNMX")
                              ? instruction.has("U64") || instruction.has("S64")
                              : opcode == "CS2R" && !instruction.has("32");
  return makes_wide || instruction.sort == Sort::kDouble || instruction.has("64") || instruction.has("WIDE") ? 2 : 1;
}

void find_result(Instruction& instruction) {
  if (instruction.sort == Sort::kBranch || instruction.sort == Sort::kBarrier || contains(instruction.opcode, "SETP") ||
      instruction.opcode == "FCHK")
    return;
  const auto first = std::ranges::find_if(instruction.operands,
                                          [](const Operand& operand) { return operand.kind != Operand::kPredicate; });
  if (first == instruction.operands.end() || first->kind != Operand::kRegister || first->number == kZeroRegister)
    return;
  instruction.result = first->number;
  instruction.result_registers = std::min(registers_written(instruction), kZeroRegister - first->number);
}

}  // namespace

bool Instruction::has(std::string_view modifier) const {
  for (size_t at = 0; (at = modifiers.find(modifier, at + 1)) != std::string::npos;) {
    if (modifiers[at - 1] == '.' && modifiers[at + modifier.size()] == '.') return true;
  }
  return false;
}

// The shape is written "64x256x16" for four warps, or "16816" for one.
double Instruction::matrix_flops() const {
  for (const std::string_view modifier : split(modifiers, '.')) {
    if (modifier.empty() || !is_digit(modifier[0])) continue;
    Cursor cursor{modifier};
    if (contains(modifier, "x")) {
      double flops = opcode.ends_with("GMMA") ? 0.5 : 2;
      do flops *= static_cast<double>(cursor.take_number().value_or(0));
      while (cursor.take('x'));
      return flops;
    }
    const int rows = cursor.take("168") ? 16 : cursor.take("88") ? 8 : 0;
    return 2.0 * rows * 8 * static_cast<double>(cursor.take_number().value_or(0));
  }
  return 0;
}

Instruction parse_instruction(std::string_view text) {
  Instruction instruction;
  Cursor cursor{trim(text)};
  const auto take_word = [&] {
    const std::string_view word = cursor.take_while([](char c) { return c != ' '; });
    cursor.take_blanks();
    return word;
  };
  if (cursor.take('@')) {
    if (const Operand guard = parse_operand(take_word()); guard.kind == Operand::kPredicate) instruction.guard = guard;
  }
  // The disassembler's remarks come last.
  cursor.rest = trim(cursor.rest.substr(0, cursor.rest.find("(*")));
  instruction.text = replace_all(cursor.rest, ".reuse", "");
  const std::string_view name = take_word();
  instruction.opcode = name.substr(0, name.find('.'));
  instruction.modifiers = std::string(name.substr(instruction.opcode.size())) + ".";
  if (!cursor.rest.empty()) {
    for (const std::string_view operand : split(cursor.rest, ','))
      instruction.operands.push_back(parse_operand(trim(operand)));
  }
  instruction.sort = sort_of(instruction);
  if (is_memory(instruction.sort)) instruction.bytes = bytes_of(instruction);
  find_result(instruction);
  return instruction;
}

}  // namespace wg::sass
