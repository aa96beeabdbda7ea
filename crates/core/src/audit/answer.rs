//! Three-valued logic, because a plan does not know every value until it is applied.

use serde::Serialize;

/// In JSON it appears only as the status of a flow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Answer {
    #[serde(rename = "blocked")]
    No,
    #[serde(rename = "unknown")]
    Unknown,
    #[serde(rename = "open")]
    Yes,
}

impl Answer {
    pub fn and(self, other: impl Into<Self>) -> Self {
        self.min(other.into())
    }

    pub fn or(self, other: impl Into<Self>) -> Self {
        self.max(other.into())
    }

    /// Turns `No` into `Unknown` if the condition holds.
    pub fn or_unknown_if(self, condition: bool) -> Self {
        self.or(Self::Unknown.and(condition))
    }

    pub fn any(answers: impl IntoIterator<Item = Self>) -> Self {
        answers.into_iter().fold(Self::No, Self::or)
    }

    pub fn all(answers: impl IntoIterator<Item = Self>) -> Self {
        answers.into_iter().fold(Self::Yes, Self::and)
    }

    /// Whether a property holds for every member of a non-empty set whose membership is uncertain. Each
    /// candidate is a pair: whether it is a member, and whether the property holds for it.
    pub fn for_every(candidates: &[(Self, Self)]) -> Self {
        let all_are = |answer| !candidates.is_empty() && candidates.iter().all(|(_, holds)| *holds == answer);
        if all_are(Self::Yes) {
            Self::Yes
        } else if all_are(Self::No) || candidates.contains(&(Self::Yes, Self::No)) {
            Self::No
        } else {
            Self::Unknown
        }
    }
}

impl From<bool> for Answer {
    fn from(value: bool) -> Self {
        if value { Self::Yes } else { Self::No }
    }
}

#[cfg(test)]
mod tests {
    use super::Answer::{self, No, Unknown, Yes};

    #[test]
    fn a_counterexample_counts_only_if_it_must_be_a_member() {
        assert_eq!(Answer::for_every(&[(Yes, Yes), (Unknown, Yes)]), Yes);
        assert_eq!(Answer::for_every(&[(Yes, Yes), (Yes, No)]), No);
        assert_eq!(Answer::for_every(&[(Yes, Yes), (Unknown, No)]), Unknown);
        assert_eq!(Answer::for_every(&[(Unknown, No), (Unknown, No)]), No);
        assert_eq!(Answer::for_every(&[]), Unknown);
    }
}
