//! `echo`, as a component that knows nothing of toolcell.

#![expect(unsafe_code, reason = "the generated exports")]

wit_bindgen::generate!({ inline: "package test:echo; world echo { export echo: func(text: string) -> string; }" });

struct Echo;

impl Guest for Echo {
    fn echo(text: String) -> String {
        text
    }
}

export!(Echo);
