// Capstone 4, which Debian 12, Ubuntu 24.04 and RHEL 9 have, knows nothing later than Armv8.0. This table has
// the part of SVE that compilers put in numerical loops, the atomics, and branch protection, so that findings
// do not depend on which Capstone there is. A test compares it with objdump.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "structure/arch/aarch64_text.hpp"

namespace sonde::structure::aarch64 {
namespace {

// `bits` is the encoding, in which a letter is a field. In `text`, "(o|add|sub|-)" chooses by the field `o`,
// where "-" is not this instruction, and a capital writes the field after it: see `Writer::operand`.
// `s` is always the size of an element, and `c` that of an element in memory, which is no greater.
struct Encoding {
  std::string_view bits, text;
};

// clang-format off
constexpr Encoding encodings[] = {
    // Floating point
    {"01100101ss0mmmmm000ooonnnnnddddd", "(o|fadd|fsub|fmul|-|-|-|frecps|frsqrts) Zd, Zn, Zm"},
    {"01100101ss00oooo100gggmmmmmddddd", "(o|fadd|fsub|fmul|fsubr|fmaxnm|fminnm|fmax|fmin|fabd|fscale|fmulx|-|fdivr|fdiv) Zd, pUg/m, Zd, Zm"},
    {"01100101ss011010100ggg0000iddddd", "fmul Zd, pUg/m, Zd, #(i|0.5|2.0)"},
    {"01100101ss0110oo100ggg0000iddddd", "(o|fadd|fsub|-|fsubr) Zd, pUg/m, Zd, #(i|0.5|1.0)"},
    {"01100101ss0111oo100ggg0000iddddd", "(o|fmaxnm|fminnm|fmax|fmin) Zd, pUg/m, Zd, #(i|0.0|1.0)"},
    {"01100101ss1mmmmm0oogggnnnnnddddd", "(o|fmla|fmls|fnmla|fnmls) Zd, pUg/m, Zn, Zm"},
    {"01100101ss1aaaaa1oogggmmmmmddddd", "(o|fmad|fmsb|fnmad|fnmsb) Zd, pUg/m, Zm, Za"},
    {"01100100101iimmm00o00onnnnnddddd", "(o|fmla|fmls|fmul) zUd.s, zUn.s, zUm.s[Ui]"},
    {"01100100111immmm00o00onnnnnddddd", "(o|fmla|fmls|fmul) zUd.d, zUn.d, zUm.d[Ui]"},
    {"01100100ss0mmmmm0rrgggnnnnnddddd", "fcmla Zd, pUg/m, Zn, Zm, #(r|0|90|180|270)"},
    {"01100100ss00000r100gggmmmmmddddd", "fcadd Zd, pUg/m, Zd, Zm, #(r|90|270)"},
    {"01100101ss000ooo001gggnnnnnddddd", "(o|faddv|-|-|-|fmaxnmv|fminnmv|fmaxv|fminv) TsUd, pUg, Zn"},
    {"01100101ss011000001gggmmmmmddddd", "fadda TsUd, pUg, TsUd, Zm"},
    {"01100101ss00111o001100nnnnnddddd", "(o|frecpe|frsqrte) Zd, Zn"},
    {"01100101ss000ooo101gggnnnnnddddd", "frint(o|n|p|m|z|a|-|x|i) Zd, pUg/m, Zn"},
    {"01100101ss00110o101gggnnnnnddddd", "(o|frecpx|fsqrt) Zd, pUg/m, Zn"},
    {"011001011100101o101gggnnnnnddddd", "fcvt zUd.(o|s|d), pUg/m, zUn.(o|d|s)"},
    {"011001011001o10o101gggnnnnnddddd", "(o|scvtf|ucvtf|fcvtzs|fcvtzu) zUd.s, pUg/m, zUn.s"},
    {"0110010111010tto101gggnnnnnddddd", "(o|scvtf|ucvtf) zUd.(t|d|-|s|d), pUg/m, zUn.(t|s|-|d|d)"},
    {"0110010111011tto101gggnnnnnddddd", "(o|fcvtzs|fcvtzu) zUd.(t|s|-|d|d), pUg/m, zUn.(t|d|-|s|d)"},
    {"01100101ss0mmmmmo1ogggnnnnnodddd", "(o|fcmge|fcmgt|fcmeq|fcmne|fcmuo|facge|-|facgt) Pd, pUg/z, Zn, Zm"},
    {"01100101ss0100oo001gggnnnnnodddd", "fcm(o|ge|gt|lt|le|eq|-|ne) Pd, pUg/z, Zn, #0.0"},
    {"00100101ss111001110iiiiiiiiddddd", "fmov Zd, #Fi"},
    // Integers
    {"00000100ss1mmmmm000ooonnnnnddddd", "(o|add|sub|-|-|sqadd|uqadd|sqsub|uqsub) Zd, Zn, Zm"},
    {"00000100ss1mmmmm011000nnnnnddddd", "mul Zd, Zn, Zm"},
    {"00000100ss00oooo000gggmmmmmddddd", "(o|add|sub|-|subr|-|-|-|-|smax|umax|smin|umin|sabd|uabd) Zd, pUg/m, Zd, Zm"},
    {"00000100ss01oooo000gggmmmmmddddd", "(o|mul|-|smulh|umulh|sdiv|udiv|sdivr|udivr|orr|eor|and|bic) Zd, pUg/m, Zd, Zm"},
    {"00000100ss010ooo100gggmmmmmddddd", "(o|asr|lsr|-|lsl|asrr|lsrr|-|lslr) Zd, pUg/m, Zd, Zm"},
    {"00000100ss0mmmmm01ogggnnnnnddddd", "(o|mla|mls) Zd, pUg/m, Zn, Zm"},
    {"00000100ss0mmmmm11ogggaaaaaddddd", "(o|mad|msb) Zd, pUg/m, Zm, Za"},
    {"00000100ss01oooo101gggnnnnnddddd", "(o|sxtb|uxtb|sxth|uxth|sxtw|uxtw|abs|neg|cls|clz|cnt|cnot|fabs|fneg|not) Zd, pUg/m, Zn"},
    {"00000100ss00000o001gggnnnnnddddd", "(o|saddv|uaddv) dUd, pUg, Zn"},
    {"00000100ss0o10oo001gggnnnnnddddd", "(o|smaxv|umaxv|sminv|uminv|orv|eorv|andv) TsUd, pUg, Zn"},
    {"00000100oo1mmmmm001100nnnnnddddd", "(o|and|orr|eor|bic) zUd.d, zUn.d, zUm.d"},
    {"00000100011iiiii100111nnnnnddddd", "lsl zUd.s, zUn.s, #Ui"},
    {"000001001i1iiiii100111nnnnnddddd", "lsl zUd.d, zUn.d, #Ui"},
    {"00000100011iiiii10010onnnnnddddd", "(o|asr|lsr) zUd.s, zUn.s, #Ni"},
    {"000001001i1iiiii10010onnnnnddddd", "(o|asr|lsr) zUd.d, zUn.d, #Ni"},
    {"000001001t1mmmmm1010iinnnnnddddd", "adr zUd.(t|s|d), [zUn.(t|s|d), zUm.(t|s|d)Li]"},
    {"00100101ss1000oo110iiiiiiiiddddd", "(o|add|sub|-|subr) Zd, Zd, #Ui"},
    {"00100101ss110000110iiiiiiiiddddd", "mul Zd, Zd, #Ii"},
    {"00100100ss0mmmmmo0ogggnnnnnodddd", "cmp(o|hs|hi|-|-|ge|gt|eq|ne) Pd, pUg/z, Zn, Zm"},
    {"00100101ss0iiiiio0ogggnnnnnodddd", "cmp(o|ge|gt|lt|le|eq|ne) Pd, pUg/z, Zn, #Ii"},
    // Moves and shuffles
    {"0000010000100000101111nnnnnddddd", "movprfx zUd, zUn"},
    {"00000100ss01000o001gggnnnnnddddd", "movprfx Zd, pUg/(o|z|m), Zn"},
    {"00100101ss111000110iiiiiiiiddddd", "mov Zd, #Ii"},
    {"00000101ss01gggg0o0iiiiiiiiddddd", "mov Zd, pUg/(o|z|m), #Ii"},
    {"00000101ss100000001110nnnnnddddd", "mov Zd, (s|w|w|w|x)Un"},
    {"0000010100100100001000nnnnnddddd", "mov zUd.s, sUn"},
    {"0000010100101000001000nnnnnddddd", "mov zUd.d, dUn"},
    {"00000101ss100000100gggnnnnnddddd", "mov Zd, pUg/m, TsUn"},
    {"00000101ss101100100gggmmmmmddddd", "splice Zd, pUg, Zd, Zm"},
    {"00000101ss1101000100000nnnn0dddd", "rev Pd, Pn"},
    {"00000101ss1mmmmm11ggggnnnnnddddd", "sel Zd, pUg, Zn, Zm"},
    {"00000101ss1mmmmm011ooonnnnnddddd", "(o|zip1|zip2|uzp1|uzp2|trn1|trn2) Zd, Zn, Zm"},
    {"00000101ss1mmmmm001100nnnnnddddd", "tbl Zd, {Zn}, Zm"},
    {"00000101ss111000001110nnnnnddddd", "rev Zd, Zn"},
    {"00000101ss1100oo001110nnnnnddddd", "(o|sunpklo|sunpkhi|uunpklo|uunpkhi) Zd, zUn.(s|-|b|h|s)"},
    {"00000101ss10001o100gggnnnnnddddd", "last(o|a|b) TsUd, pUg, Zn"},
    {"00000100ss1jjjjj010000iiiiiddddd", "index Zd, #Ii, #Ij"},
    {"00000100ss1jjjjj010001nnnnnddddd", "index Zd, (s|w|w|w|x)Rn, #Ij"},
    {"00000100ss1mmmmm010010iiiiiddddd", "index Zd, #Ii, (s|w|w|w|x)Rm"},
    // Counting, and predicates
    {"000001000o1nnnnn01010iiiiiiddddd", "(o|addvl|addpl) Bd, Bn, #Ii"},
    {"000001001011111101010iiiiiiddddd", "rdvl xRd, #Ii"},
    {"00000100ss1oiiii11100o11111ddddd", "(o|cnt|-|inc|dec)Cs xRdMi"},
    {"00000100ss11iiii11000o11111ddddd", "(o|inc|dec)Cs ZdMi"},
    {"00000100ss1fiiii1111o111111ddddd", "uq(o|inc|dec)Cs (f|w|x)RdMi"},
    {"00100101ss1mmmmm000foonnnnnodddd", "while(o|ge|gt|lt|le|hs|hi|lo|ls) Pd, (f|w|x)Rn, (f|w|x)Rm"},
    {"00100101ss1mmmmm001100nnnnnodddd", "while(o|wr|rw) Pd, xRn, xRm"},
    {"00100101ss01100o111000111110dddd", "(o|ptrue|ptrues) Pd"},
    {"00100101ss01100011100000iii0dddd", "ptrue Pd, (i|pow2|vl1|vl2|vl3|vl4|vl5|vl6|vl7)"},
    {"00100101ss011000111000010ii0dddd", "ptrue Pd, (i|vl8|vl16|vl32|vl64)"},
    {"0010010100011000111001000000dddd", "pfalse pUd.b"},
    {"001001010101000011gggg0nnnn00000", "ptest pUg, pUn.b"},
    {"00100101of00mmmm01ggggonnnnodddd", "(o|and|bic|eor|-|orr|orn|nor|nand)(f||s) pUd.b, pUg/z, pUn.b, pUm.b"},
    {"000001010011000o0100000nnnn0dddd", "punpk(o|lo|hi) pUd.h, pUn.b"},
    // Loads and stores
    {"1o10010ccssmmmmm010gggnnnnnddddd", "(o|ld|st)1Cc {Zd}, pUg(o|/z|), [Bn, xUmLc]"},
    {"1010010ccss0iiii101gggnnnnnddddd", "ld1Cc {Zd}, pUg/z, [BnVi]"},
    {"1110010ccss0iiii111gggnnnnnddddd", "st1Cc {Zd}, pUg, [BnVi]"},
    {"10100100100mmmmm010gggnnnnnddddd", "ld1sw {zUd.d}, pUg/z, [Bn, xUm, lsl #2]"},
    {"101001001000iiii101gggnnnnnddddd", "ld1sw {zUd.d}, pUg/z, [BnVi]"},
    {"1010010ssrrmmmmm110gggnnnnnddddd", "ld(r|nt1|2|3|4)Cs {Gd}, pUg/z, [Bn, xUmLs]"},
    {"1110010ssrrmmmmm011gggnnnnnddddd", "st(r|nt1|2|3|4)Cs {Gd}, pUg, [Bn, xUmLs]"},
    {"1010010ssrr0iiii111gggnnnnnddddd", "ld(r|nt1|2|3|4)Cs {Gd}, pUg/z, [BnVi]"},
    {"1110010ssrr1iiii111gggnnnnnddddd", "st(r|nt1|2|3|4)Cs {Gd}, pUg, [BnVi]"},
    {"1000010cc1iiiiii1ssgggnnnnnddddd", "ld1rCc {Zd}, pUg/z, [BnOi]"},
    {"1oo0010110iiiiii010iiinnnnnddddd", "(o|ldr|-|-|str) zUd, [BnVi]"},
    {"1oo0010110iiiiii000iiinnnnn0dddd", "(o|ldr|-|-|str) pUd, [BnVi]"},
    {"11000101t1kmmmmm110gggnnnnnddddd", "ld1(t|w|d) {zUd.d}, pUg/z, [Bn, zUm.d(k||, lsl #)Kt]"},
    {"1100010101kmmmmm100gggnnnnnddddd", "ld1sw {zUd.d}, pUg/z, [Bn, zUm.d(k||, lsl #2)]"},
    {"11100101t0kmmmmm101gggnnnnnddddd", "st1(t|w|d) {zUd.d}, pUg, [Bn, zUm.d(k||, lsl #)Kt]"},
    {"11000101txkmmmmm010gggnnnnnddddd", "ld1(t|w|d) {zUd.d}, pUg/z, [Bn, zUm.d, (x|u|s)xtw(k|| #)Kt]"},
    {"11100101t0kmmmmm1x0gggnnnnnddddd", "st1(t|w|d) {zUd.d}, pUg, [Bn, zUm.d, (x|u|s)xtw(k|| #)Kt]"},
    {"100001010xkmmmmm010gggnnnnnddddd", "ld1w {zUd.s}, pUg/z, [Bn, zUm.s, (x|u|s)xtw(k|| #2)]"},
    {"1110010101kmmmmm1x0gggnnnnnddddd", "st1w {zUd.s}, pUg, [Bn, zUm.s, (x|u|s)xtw(k|| #2)]"},
    // Atomics
    {"tt111000al1mmmmm0ooo00nnnnnddddd", "ld(o|add|clr|eor|set|smax|smin|umax|umin)(a||a)(l||l)(t|b|h||) (t|w|w|w|x)Rm, (t|w|w|w|x)Rd, [Bn]"},
    {"tt111000al1mmmmm100000nnnnnddddd", "swp(a||a)(l||l)(t|b|h||) (t|w|w|w|x)Rm, (t|w|w|w|x)Rd, [Bn]"},
    {"tt0010001a1mmmmml11111nnnnnddddd", "cas(a||a)(l||l)(t|b|h||) (t|w|w|w|x)Rm, (t|w|w|w|x)Rd, [Bn]"},
    {"tt11100010111111110000nnnnnddddd", "ldapr(t|b|h||) (t|w|w|w|x)Rd, [Bn]"},
    // Branch protection
    {"110101010000001100100100oo011111", "bti(o|| c| j| jc)"},
    {"110101010000001100100011oot11111", "(o|pacia|pacib|autia|autib)(t|z|sp)"},
    {"110101010000001100100001oo011111", "(o|pacia|pacib|autia|autib)1716"},
    {"11010101000000110010000011111111", "xpaclri"},
    {"110101100101111100001o1111111111", "reta(o|a|b)"},
    {"1101011000l1111100001onnnnn11111", "b(l||l)ra(o|a|b)z xRn"},
    {"1101011100l1111100001onnnnnddddd", "b(l||l)ra(o|a|b) xRn, Bd"},
};
// clang-format on

class Writer {
 public:
  Writer(const Encoding& encoding, Word word) : encoding_(encoding), word_(word) {}

  std::string text() const {
    for (unsigned bit = 0; bit < encoding_.bits.size(); ++bit) {
      if (encoding_.bits[bit] == (word_.field(31 - bit, 1) != 0 ? '0' : '1')) return {};
    }
    if (field('c').value > field('s').value) return {};
    std::string text;
    for (std::string_view rest = encoding_.text; !rest.empty();) {
      std::size_t length = 1;
      if (rest[0] == '(') {
        length = rest.find(')') + 1;
        const std::string_view chosen = choice(rest.substr(3, length - 4), field(rest[1]).value);
        if (chosen == "-") return {};
        text += chosen;
      } else if (rest[0] >= 'A' && rest[0] <= 'Z') {
        length = 2;
        text += operand(rest[0], field(rest[1]));
      } else {
        text += rest[0];
      }
      rest.remove_prefix(length);
    }
    return text;
  }

 private:
  struct Field {
    unsigned value = 0, width = 0;

    int with_sign() const {
      return static_cast<int>(value) - static_cast<int>(value >> (width - 1) << width);
    }
  };

  Field field(char letter) const {
    Field found;
    for (unsigned bit = 0; bit < encoding_.bits.size(); ++bit) {
      if (encoding_.bits[bit] == letter)
        found = {found.value << 1 | word_.field(31 - bit, 1), found.width + 1};
    }
    return found;
  }

  static std::string_view choice(std::string_view choices, unsigned number) {
    for (; number > 0; --number) {
      if (choices.find('|') == choices.npos) return "-";
      choices.remove_prefix(choices.find('|') + 1);
    }
    return choices.substr(0, choices.find('|'));
  }

  std::string operand(char kind, Field of) const {
    const unsigned value = of.value;
    const char size = "bhsd"[field('s').value];
    const int registers = static_cast<int>(field('r').value) + 1;
    switch (kind) {
      case 'U': return std::to_string(value);
      case 'I': return std::to_string(of.with_sign());
      case 'N': return std::to_string((1U << of.width) - value);  // a shift to the right
      case 'R': return value == 31 ? "zr" : std::to_string(value);
      case 'B': return value == stack_pointer ? "sp" : fmt::format("x{}", value);
      case 'Z': return fmt::format("z{}.{}", value, size);
      case 'P': return fmt::format("p{}.{}", value, size);
      case 'T': return {size};
      case 'C': return {"bhwd"[value]};
      case 'L': return value == 0 ? "" : fmt::format(", lsl #{}", value);
      case 'K': return field('k').value == 0 ? "" : std::to_string(value + 2);  // a gather's shift
      case 'M': return value == 0 ? "" : fmt::format(", all, mul #{}", value + 1);
      case 'O': return value == 0 ? "" : fmt::format(", #{}", value << field('c').value);
      case 'V': return value == 0 ? "" : fmt::format(", #{}, mul vl", of.with_sign() * registers);
      case 'F':  // a sign, three bits of exponent and four of fraction
        return fmt::format("{:.8f}", std::ldexp((value & 0x80) != 0 ? -16.0 - value % 16 : 16.0 + value % 16,
                                                static_cast<int>((value >> 4 & 7) ^ 4) - 7));
      default: {  // 'G', a list of consecutive registers
        std::string list = operand('Z', of);
        for (int next = 1; next < registers; ++next) list += ", " + operand('Z', {(value + next) % 32});
        return list;
      }
    }
  }

  const Encoding& encoding_;
  Word word_;
};

}  // namespace

std::string text_of_extension(Word word) {
  for (const Encoding& encoding : encodings) {
    if (std::string text = Writer(encoding, word).text(); !text.empty()) return text;
  }
  return {};
}

}  // namespace sonde::structure::aarch64
