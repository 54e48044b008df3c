//! How much of the host's memory a returned value takes.
//!
//! A guest can point many strings at the same bytes, so its own memory says nothing about the size of the copy.

use super::bindings::{completion, prompts, resources, tools, types};

pub(super) trait HeapSize {
    fn heap_size(&self) -> usize;
}

impl HeapSize for String {
    fn heap_size(&self) -> usize {
        self.len()
    }
}

impl HeapSize for u8 {
    fn heap_size(&self) -> usize {
        0
    }
}

impl<T: HeapSize> HeapSize for Option<T> {
    fn heap_size(&self) -> usize {
        self.as_ref().map_or(0, T::heap_size)
    }
}

impl<T: HeapSize, E: HeapSize> HeapSize for Result<T, E> {
    fn heap_size(&self) -> usize {
        self.as_ref().map_or_else(E::heap_size, T::heap_size)
    }
}

impl<T: HeapSize> HeapSize for Vec<T> {
    fn heap_size(&self) -> usize {
        size_of_val(self.as_slice()) + self.iter().map(T::heap_size).sum::<usize>()
    }
}

impl<T: HeapSize> HeapSize for (String, T) {
    fn heap_size(&self) -> usize {
        self.0.len() + self.1.heap_size()
    }
}

macro_rules! records {
    ($($ty:ty: $($field:ident)+;)*) => {$(
        impl HeapSize for $ty {
            fn heap_size(&self) -> usize {
                0 $(+ self.$field.heap_size())+
            }
        }
    )*};
}

records! {
    types::Media: data mime_type extra;
    types::Contents: uri mime_type body extra;
    types::Embedded: contents extra;
    types::InputRequired: questions state;
    tools::ToolResult: content structured extra;
    resources::ResourceInfo: name uri description mime_type extra;
    resources::ResourceResult: contents extra;
    prompts::PromptResult: messages extra;
    completion::Suggestions: values;
}

macro_rules! variants {
    ($($ty:ty: $($case:ident)+ $(| $empty:ident)?;)*) => {$(
        impl HeapSize for $ty {
            fn heap_size(&self) -> usize {
                match self {
                    $(Self::$case(payload) => payload.heap_size(),)+
                    $(Self::$empty => 0,)?
                }
            }
        }
    )*};
}

variants! {
    types::Body: Text Bytes;
    types::Content: Text Image Audio Embedded Json;
    types::Question: Elicitation Sampling Json | Roots;
    types::Failure: InvalidParams Internal Json | NotFound;
    tools::ToolOutcome: Complete InputRequired Json;
    resources::ResourceOutcome: Complete InputRequired Failed Json;
    prompts::Message: User Assistant Json;
    prompts::PromptOutcome: Complete InputRequired Failed Json;
}
