// What each of the guard's rules means, as docs/guard.md has it.

export const RULES = {
  MassDeletion: "So much of the Application would go that the render is suspect. None of it has been applied.",
  NoCauseInSource: "No file and no setting changed. A plugin's version or the cluster did.",
  FleetWide: "One commit deletes from many Applications. Approving here releases this rule for all of them.",
  Irreplaceable: "Reverting the commit would not bring back the data, or what these objects hold or own.",
  NeedsConfirmation: "An object's sync options ask for confirmation.",
  InTheWay: "A new object is rejected while an old one exists, so the old one would be deleted first.",
  GuardLoosened: "The render raises a child Application's thresholds. None of it has been applied.",
  SiblingNotRendered: "The objects may be moving to an Application that is broken or suspended.",
};
