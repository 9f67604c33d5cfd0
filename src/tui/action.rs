//! The one table of actions, which drives the keys, the help, the footer and the palette.

use std::str::FromStr;

use crate::model::suggest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Move,
    Steer,
    Log,
    Look,
    General,
}

impl Group {
    pub const ALL: [Self; 5] = [Self::Steer, Self::Move, Self::Log, Self::Look, Self::General];

    pub fn title(self) -> &'static str {
        match self {
            Self::Move => "Move",
            Self::Steer => "Steer",
            Self::Log => "Logs",
            Self::Look => "Look",
            Self::General => "General",
        }
    }
}

pub struct About {
    pub action: Action,
    pub group: Group,
    /// As the user's config and the palette name it.
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub help: &'static str,
}

macro_rules! actions {
    ($($group:ident { $($action:ident $name:literal $keys:tt $help:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action { $($($action,)*)* }

        /// In the order of `Action`.
        pub const ACTIONS: &[About] = &[$($(
            About { action: Action::$action, group: Group::$group, name: $name, keys: &$keys, help: $help },
        )*)*];
    };
}

actions! {
    Steer {
        Trigger "trigger" ["t"] "trigger the node",
        TriggerDownstream "trigger-downstream" ["T"] "trigger it and its downstream",
        TriggerAll "trigger-all" ["A"] "trigger every area",
        Retry "retry" ["r"] "retry the node",
        RetryAll "retry-all" ["R"] "retry all that failed",
        Defer "defer" ["d"] "defer or undefer",
        Hold "hold" ["z"] "hold or release",
        HoldFor "hold-for" ["Z"] "hold for a time",
        Cancel "cancel" ["x"] "cancel the node",
        Stop "stop" ["X"] "cancel the whole run",
        Mark "mark" ["s"] "mark as succeeded",
        Poll "poll" ["p"] "poll every wait now",
    }
    Move {
        Left "left" ["left", "h"] "upstream, or left",
        Down "down" ["down", "j"] "down",
        Up "up" ["up", "k"] "up",
        Right "right" ["right", "l"] "downstream, or right",
        PageUp "page-up" ["pageup", "ctrl-u"] "a page up",
        PageDown "page-down" ["pagedown", "ctrl-d"] "a page down",
        Top "top" ["g", "home"] "to the start",
        Bottom "bottom" ["G", "end"] "to the end",
        Enter "enter" ["enter"] "into an area or step",
        Back "back" ["esc", "backspace"] "out again",
        NextPane "next-pane" ["tab"] "next pane",
        PreviousPane "previous-pane" ["backtab"] "previous pane",
        Find "find" ["/"] "find a node or log text",
        NextFailure "next-failure" ["!"] "go to the next failure",
        FollowRun "follow-run" ["F"] "follow the running work",
    }
    Log {
        Follow "follow" ["f"] "follow the log's end",
        Wrap "wrap" ["w"] "wrap long lines",
        NextMatch "next-match" ["n"] "next match",
        PreviousMatch "previous-match" ["N"] "previous match",
        FirstError "first-error" ["E"] "go to the first error",
        EarlierAttempt "earlier-attempt" ["["] "earlier attempt",
        LaterAttempt "later-attempt" ["]"] "later attempt",
        Copy "copy" ["y"] "copy the log or the pane",
        Pager "pager" ["O"] "open the log in $PAGER",
    }
    Look {
        ShowLog "log" ["1"] "the node's log",
        ShowDetails "details" ["2", "i"] "the node's details",
        ShowCode "code" ["3", "c"] "its SQL or command",
        ShowRows "rows" ["4", "P"] "a preview of its rows",
        Edit "edit" ["o"] "open its source in $EDITOR",
        Tree "tree" ["v"] "switch between graph and tree",
        Timeline "timeline" ["L"] "timeline and critical path",
        Zoom "zoom" ["+"] "fill the screen with the pane",
        History "history" ["H"] "earlier runs",
        Messages "messages" ["M"] "messages and the run's notes",
    }
    General {
        Environment "environment" ["e"] "switch environment",
        Manifest "manifest" ["m"] "refresh the manifest",
        Reload "reload" ["ctrl-r"] "read the project again",
        Theme "theme" ["ctrl-t"] "choose a theme",
        Redraw "redraw" ["ctrl-l"] "draw the screen afresh",
        Palette "palette" [":"] "command palette",
        Help "help" ["?"] "help",
        Quit "quit" ["q", "ctrl-c"] "quit",
    }
}

impl Action {
    pub fn about(self) -> &'static About {
        &ACTIONS[self as usize]
    }
}

impl FromStr for Action {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = ACTIONS.iter().find(|about| about.name == name).map(|about| about.action);
        let hint = || suggest::hint(name, ACTIONS.iter().map(|about| about.name));
        found.ok_or_else(|| format!("there is no action `{name}`{}", hint()))
    }
}
