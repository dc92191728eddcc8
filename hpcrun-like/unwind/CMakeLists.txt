add_library(sonde_unwind OBJECT cfi.cpp expression.cpp guess.cpp unwinder.cpp)
sonde_lives_in_program(sonde_unwind HANDLER)
